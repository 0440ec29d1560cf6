"""Pictures and streams come out as a viewer or a player shows them."""

import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from reelgate.components.common.errors import UnreadableError
from reelgate.components.video import movie, pictures, source
from reelgate.components.video.clips import read_clips
from reelgate.components.video.crop import resized
from reelgate.components.video.decode import open_source
from tests.helpers import FACES, all_frames, encode, remux, talking

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
FRAMES = talking(3, 12)


def ffmpeg(*arguments):
    return subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], capture_output=True, check=True).stdout


def difference(ours, theirs):
    return np.abs(np.asarray(ours, int) - np.asarray(theirs, int)).mean()


def test_a_heic_photo_in_tiles_is_seen_whole(tmp_path):
    photo = resized(FRAMES[0], 640)
    Image.fromarray(photo).save(tmp_path / "a.HEIC", "HEIF", tile_size=256, quality=90)
    assert b"grid" in (tmp_path / "a.HEIC").read_bytes()
    assert difference(all_frames(tmp_path / "a.HEIC"), [photo]) < 3


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.avif"])
def test_an_animation_is_a_video(tmp_path, name):
    first, *others = map(Image.fromarray, FRAMES)
    first.save(tmp_path / name, save_all=True, append_images=others, duration=[40] * 6 + [80] * 6, quality=95)
    opened = open_source(tmp_path / name)
    assert opened.times[[6, 11]] == pytest.approx([0.24, 0.64])
    assert difference([frame for _, frame in opened.frames([11, 4])], [FRAMES[4], FRAMES[11]]) < 3


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.mkv"])
def test_what_is_transparent_is_not_seen(tmp_path, name):
    clear = np.dstack([FRAMES[0], np.zeros((160, 160), np.uint8)])
    clear[:20, :, 3], clear[20:40, :, 3] = 255, 51
    if name.endswith("mkv"):
        frame = av.VideoFrame.from_ndarray(clear, "rgba")
        encode(
            tmp_path / name,
            FRAMES[:1],
            "ffv1",
            prepare=lambda s: setattr(s, "pix_fmt", "bgra"),
            convert=lambda _: frame,
        )
    else:
        Image.fromarray(clear).save(tmp_path / name)
    share = clear[..., 3:] / 255
    assert difference(all_frames(tmp_path / name), [share * FRAMES[0] + (1 - share) * 128]) < 0.5
    assert not len(read_clips(tmp_path / name, [FACES]).clips[FACES].faces)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_huge_still_is_looked_at_in_half_its_size_and_its_box_is_in_its_own_pixels(tmp_path, monkeypatch, name):
    Image.fromarray(resized(FRAMES[0], 641)).save(tmp_path / name)
    whole = read_clips(tmp_path / name, [FACES]).clips[FACES]
    monkeypatch.setattr(pictures, "MAX_VIDEO_PIXELS", 600**2)
    assert all_frames(tmp_path / name)[0].shape == (321, 321, 3)
    assert read_clips(tmp_path / name, [FACES]).clips[FACES].boxes == pytest.approx(whole.boxes, abs=20)


def test_a_crop_that_is_tighter_than_the_face_is_scored_as_a_crop(samples):
    crops = sorted((samples / "dfdc-faces/faces_224").iterdir())[-150:]
    assert sum(not len(read_clips(crop, [FACES]).clips[FACES].faces) for crop in crops) <= 1


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("first", ["color=s=640x640:d=0.04", "color=s=32x32:d=0.48"])
def test_a_cover_or_a_preview_before_the_film_is_passed_over(tmp_path, name, first):
    film = encode(tmp_path / "film.mp4", FRAMES)
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        first,
        "-i",
        film,
        "-map",
        0,
        "-map",
        1,
        "-c:v:0",
        "mjpeg",
        "-c:v:1",
        "copy",
        tmp_path / name,
    )
    assert not difference(all_frames(tmp_path / name), all_frames(film))


@needs_ffmpeg
@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mpg", "mpeg2video")])
def test_interlacing_is_undone_as_ffmpeg_does_it_whichever_frames_are_read(tmp_path, name, codec):
    film = encode(tmp_path / "film.mp4", [np.roll(FRAMES[0], 3 * n, axis=1) for n in range(24)])
    ffmpeg("-r", 50, "-i", film, "-vf", "interlace", "-flags", "+ilme+ildct", "-c:v", codec, "-q:v", 2, tmp_path / name)
    plain, reference = (
        np.frombuffer(
            ffmpeg("-i", tmp_path / name, "-vf", f, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"), np.uint8
        ).reshape(-1, 160, 160, 3)
        for f in ("null", "bwdif=mode=send_frame")
    )
    ours = dict(open_source(tmp_path / name).frames([3, 4, 9]))
    assert (
        difference(list(ours.values()), reference[[3, 4, 9]]) < difference(plain[[3, 4, 9]], reference[[3, 4, 9]]) / 3
    )
    assert not difference(ours[9], all_frames(tmp_path / name)[9])


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("tag", ["colorspace", "color_trc", "color_primaries"])
def test_every_legal_colour_tag_decodes(tmp_path, tag, layout):
    grey = cv2.cvtColor(cv2.cvtColor(FRAMES[0], cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)  # the same in every matrix
    plain = av.VideoFrame.from_ndarray(grey, "rgb24").reformat(format=layout)
    for value in [*range(1, 19), 22]:

        def tagged(stream, value=value):
            stream.pix_fmt = layout
            setattr(stream.codec_context, tag, value)

        (frame,) = all_frames(encode(tmp_path / "a.mkv", [grey], prepare=tagged, convert=lambda _: plain))
        assert np.corrcoef(frame.ravel(), grey.ravel())[0, 1] > 0.9, value


def test_a_transport_stream_is_read_like_an_mp4(tmp_path):
    film = encode(tmp_path / "a.mp4", talking(3, 40), options={"g": "10"})
    opened = open_source(remux(film, tmp_path / "a.ts"))
    assert opened.keyframes.tolist() == [0, 10, 20, 30]
    assert not difference([frame for _, frame in opened.frames([5, 33])], [all_frames(film)[n] for n in (5, 33)])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_file_over_the_frame_limit_is_refused_before_it_is_read_through(tmp_path, monkeypatch, name):
    film, packets, read = encode(tmp_path / name, [FRAMES[0][:16, :16]] * 3000, options={"g": "50"}), movie._packets, []
    monkeypatch.setattr(movie, "FORESEE_EVERY", 100)
    assert len(open_source(film).times) == 3000
    monkeypatch.setattr(source, "MAX_FRAMES", 2500)
    monkeypatch.setattr(movie, "_packets", lambda stream: (read.append(p) or p for p in packets(stream)))
    with pytest.raises(UnreadableError, match="over the limit"):
        open_source(film)
    assert len(read) <= 500
