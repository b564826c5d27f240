import numpy as np
import pandas as pd
import pytest
from PIL import Image

from builders import crop_table, drawn, portrait
from dgaze_st.core.choices import AngleTool
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.image_table import image_table_clips, refuse_shared_photos
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.images import read_image, write_image


def test_each_row_keeps_its_own_crop_label_name_and_place(tmp_path):
    path = crop_table(tmp_path / "source", drivers=("007", "7", "NA", "../up"), per_driver=4, glasses="yes")
    table = pd.read_csv(path, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    table.to_csv(path, index=False)
    prepare(path, tmp_path / "out", unseen=["007"])
    rows = Dataset.open((tmp_path / "out").rename(tmp_path / "moved")).usable_rows()
    assert list(rows["driver"]) == list(table["driver"])
    assert [read_image(face)[0, 0, 0] for face in rows["face"]] == list(rows["x"] // 8)
    assert set(rows["driver"][rows["split"] == "unseen"]) == {"007"}
    assert set(rows["glasses"]) == {"yes"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["moved", "source"]


def test_a_second_prepare_spoils_nothing_if_it_fails_and_keeps_added_columns_if_not(tmp_path):
    path = crop_table(tmp_path / "source")
    first, table = prepare(path, tmp_path / "out"), pd.read_csv(path)
    first.manifest.assign(glasses="yes").to_csv(tmp_path / "out/manifest.csv", index=False)
    table.assign(face=[*table["face"][1:10], "table.csv", *table["face"][10:]]).to_csv(path, index=False)
    with pytest.raises(UserError, match="not an image"):
        prepare(path, tmp_path / "out")
    rows = Dataset.open(tmp_path / "out").usable_rows()
    assert [read_image(face)[0, 0, 0] for face in rows["face"]] == list(rows["x"] // 8)
    table.to_csv(path, index=False)
    again = prepare(path, tmp_path / "out")
    assert (set(again.manifest["glasses"]), again.data_hash) == ({"yes"}, first.data_hash)


def test_photos_as_people_keep_them(tmp_path):
    folder = tmp_path / "my photos"
    folder.mkdir()
    photo = Image.fromarray(portrait())
    photo.save(folder / "upright.JPG", quality=95)
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise when shown.
    photo.rotate(90, expand=True).save(folder / "on its side.jpg", exif=exif, quality=95)
    photo.convert("L").save(folder / "grey.png")
    write_image(folder / "empty.png", np.zeros((99, 99, 3), np.uint8))
    lines = [f"a,my photos\\{name}" for name in ("upright.JPG", "on its side.jpg", "grey.png", "empty.png")]
    (tmp_path / "table.csv").write_text("\n".join(["driver,image", *lines]))
    manifest = prepare(tmp_path / "table.csv", tmp_path / "out").manifest
    assert list(manifest["status"]) == ["ok", "ok", "ok", "no_face"]
    assert np.ptp(manifest[["face_x", "face_y"]][:3], axis=0).max() < 3
    assert manifest.loc[3, ["face", "face_x", "x"]].isna().all()


def test_a_face_cut_tight_gets_eyes_and_a_pose(tmp_path):
    write_image(tmp_path / "face.png", portrait()[110:340, 150:380])
    (tmp_path / "t.csv").write_text("driver,face,split,head_yaw_deg\na,face.png,Set 3,\na,face.png,set1,12\n")
    manifest = prepare(tmp_path / "t.csv", tmp_path / "out").manifest
    assert manifest["left_eye"].notna().all()
    assert list(manifest["split"]) == ["set3", "set1"]
    assert abs(manifest["head_yaw_deg"][0]) < 10
    assert manifest["head_yaw_deg"][1] == 12


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("driver,image\na,a.png\na,gone.png\n", "line 3: the image file gone.png does not exist"),
        ("driver,photo\na,a.png\n", "needs a column 'image' or 'face'"),
        ("driver,image,x\na,a.png,1\n", "has the column 'x' but no column 'y'"),
        ("driver,image,gaze_x,gaze_y\na,a.png,1,2\n", "has the column 'gaze_x' but no column 'x'"),
        ("driver,image,x,y\na,a.png,1,\n", "line 2: give both x and y"),
        ("driver,image,split\na,a.png,train\n", "split is 'train'"),
        ("driver,image\nana,a.png\nANA,a.png\n", "'ana' and 'ANA' the same"),
        ("driver,image,zone\na,a.png,Road\na,a.png,road\n", "zones 'Road' and 'road'"),
        ("driver,image,gaze_pitch_deg,gaze_yaw_deg\na,a.png,95,0\n", "no gaze direction"),
        ("driver,image,gaze_pitch_deg,gaze_yaw_deg\na,a.png,0.1,-0.4\n", "look like radians"),
        ("driver,image,Clip ID\na,a.png,1\n", "'Clip ID' but no column 'clip'"),
        ("driver,image\n,a.png\n", "line 2: driver is empty"),
        ("driver,image\na,table.csv\n", "table.csv is not an image"),
        ("driver,image\na,blank.png\n", "No face was found"),
        ("driver,image,x,y\na,a.png,0.2,0.5\na,a.png,0.9,0.1\n", "must be pixels"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    write_image(tmp_path / "a.png", drawn())
    write_image(tmp_path / "blank.png", drawn() * 0)
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        prepare(tmp_path / "table.csv", tmp_path / "out", landmarks=False)


@pytest.mark.parametrize(("second", "message"), [("./a.png", "is also under"), ("copy.png", r"as .*a\.png, under")])
def test_one_photo_under_two_drivers_is_refused(tmp_path, second, message):
    for name, image in (("a.png", drawn()), ("copy.png", drawn()), ("b.png", drawn(0, 25))):
        write_image(tmp_path / name, image)
    (tmp_path / "t.csv").write_text(f"driver,image\nana,a.png\nana,a.png\nben,b.png\neva,{second}\n")
    clips = image_table_clips(tmp_path / "t.csv", AngleTool.DEGREES)
    refuse_shared_photos(clips[:2])
    with pytest.raises(UserError, match=f"'eva' .*{message} the driver 'ana'"):
        refuse_shared_photos(clips)
