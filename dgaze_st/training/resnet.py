"""ResNet-18 and ResNet-50, laid out and named as in torchvision and timm, so that their weights load as they are."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import layers

from dgaze_st.core.errors import UserError
from dgaze_st.training.inputs import Tensor

IMAGENET_MEAN, IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


def resnet_features(images: Tensor, depth: int, stages: float = 4) -> Tensor:
    """The feature maps after the first `stages` of the four. A half is the first half of the next one's blocks."""
    x = layers.ReLU()(_convolve(images, 64, 7, 2, "conv1", "bn1"))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))  # After a ReLU, zeros pad as well as minus infinity.
    for stage, blocks in enumerate(_BLOCKS[depth]):
        for block in range(int(blocks * min(stages - stage, 1))):
            x = _block(x, 64 * 2**stage, 2 if stage and not block else 1, depth >= 50, f"layer{stage + 1}.{block}")
    return x


def start_as_identity(model: keras.Model) -> None:
    """Start each bottleneck block as its shortcut (Goyal et al., 2017). Else a deep network's outputs begin huge."""
    for layer in model.layers:
        if layer.name.endswith(".bn3"):
            layer.gamma.assign(np.zeros(layer.gamma.shape))


def imagenet_input(size_px: int, name: str) -> tuple[Tensor, Tensor]:
    """An input for RGB from 0 to 1, and the same normalised as ImageNet's networks expect."""
    images = keras.Input((size_px, size_px, 3), name=name)
    return images, layers.Normalization(mean=IMAGENET_MEAN.tolist(), variance=(IMAGENET_STD**2).tolist())(images)


def load_torch_weights(model: keras.Model, tensors: Mapping[str, np.ndarray], source: object) -> None:
    """Fill every convolution, batch norm and dense layer from PyTorch's tensors of the same name."""
    for key, variable in _by_torch_name(model).items():
        if key not in tensors:
            raise UserError(f"{source} has no tensor {key}, so it does not hold this network's weights.")
        value = tensors[key].astype(np.float32)
        value = value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T
        if value.ndim == 4 and variable.shape[2] == 1:  # A grey image is the same in all three colours.
            value = value.sum(axis=2, keepdims=True)
        if value.shape != tuple(variable.shape):
            raise UserError(f"{source}: {key} has the shape {tensors[key].shape}, which is another network's.")
        variable.assign(value)


def torch_weights(model: keras.Model) -> dict[str, np.ndarray]:
    """What `load_torch_weights` reads."""
    values = {key: variable.numpy() for key, variable in _by_torch_name(model).items()}
    return {key: (each.transpose(3, 2, 0, 1) if each.ndim == 4 else each.T).copy() for key, each in values.items()}


def _by_torch_name(model: keras.Model) -> dict[str, keras.Variable]:
    return {
        f"{layer.name}.{part}": variable
        for layer in model.layers
        if isinstance(layer, layers.BatchNormalization | layers.Conv2D | layers.Dense)
        for variable, part in zip(layer.weights, ["weight", "bias", "running_mean", "running_var"], strict=False)
    }


def _block(x: Tensor, width: int, stride: int, bottleneck: bool, name: str) -> Tensor:
    plan = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)] if bottleneck else [(width, 3, stride), (width, 3, 1)]
    y = x
    for number, (filters, kernel, step) in enumerate(plan, start=1):
        y = _convolve(y, filters, kernel, step, f"{name}.conv{number}", f"{name}.bn{number}")
        y = layers.ReLU()(y) if number < len(plan) else y
    if x.shape[1:] != y.shape[1:]:
        x = _convolve(x, y.shape[-1], 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    return layers.ReLU()(layers.Add()([x, y]))


def _convolve(x: Tensor, filters: int, kernel: int, stride: int, name: str, norm_name: str) -> Tensor:
    if stride > 1 and kernel > 1:  # At a stride of 2, Keras's "same" pads one side more; PyTorch pads both alike.
        x = layers.ZeroPadding2D(kernel // 2)(x)
    x = layers.Conv2D(filters, kernel, stride, "valid" if stride > 1 else "same", use_bias=False, name=name)(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=norm_name)(x)
