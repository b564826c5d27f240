"""From pixels to a face: video, detection, tracking, landmarks, eyes, head pose and crops."""
