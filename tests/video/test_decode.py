import shutil
import subprocess
import zipfile
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from reelgate.components.common.errors import UnreadableError
from reelgate.components.video import decode, movie, source
from reelgate.components.video.decode import open_source
from tests.helpers import all_frames, encode, talking

COLOURS = [(200, 40, 40), (40, 200, 40), (40, 40, 200), (225, 180, 150)]
QUADRANTS = np.kron(np.array(COLOURS).reshape(2, 2, 3), np.ones((32, 48, 1))).astype(np.uint8)


def corners(frame):
    height, width = frame.shape[:2]
    return frame[height // 4 :: height // 2, width // 4 :: width // 2].astype(int)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("closed.mp4", "libx264", {"g": "12", "bf": "3"}),
        ("open.mp4", "libx264", {"x264-params": "keyint=12:open-gop=1:bframes=3:b-adapt=0"}),
        ("refresh.mkv", "libx264", {"x264-params": "keyint=12:intra-refresh=1"}),
        ("open.mov", "libx265", {"x265-params": "keyint=12:log-level=none"}),
        ("layers.mp4", "libx265", {"x265-params": "keyint=24:temporal-layers=3:log-level=none"}),
        ("b.mp4", "mpeg4", {"g": "12", "bf": "2"}),
        ("b.avi", "mpeg4", {"g": "12", "bf": "2"}),
        ("a.webm", "libvpx-vp9", {"g": "12", "deadline": "realtime"}),
        ("a.ts", "libx264", {"g": "12"}),
        ("a.mpg", "mpeg2video", {"bf": "2"}),
    ],
)
def test_skipping_frames_gives_the_pixels_of_a_full_decode(tmp_path, name, codec, options):
    path = encode(tmp_path / name, talking(0, 50), codec, options)
    with av.open(str(path)) as container:
        reference = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    opened = open_source(path)
    np.testing.assert_allclose(opened.times, np.arange(50) / 25, atol=1e-3)
    random = np.random.default_rng(0)
    for size in (1, 2, 3, 5, 5, 9, 20):
        wanted = sorted(random.choice(50, size, replace=False).tolist())
        decoded = dict(opened.frames(wanted))
        assert list(decoded) == wanted
        assert all(np.array_equal(decoded[number], reference[number]) for number in wanted)
    assert not opened.notes


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring_tags(tmp_path, turns, mirrored):
    path = encode(tmp_path / "a.mp4", [QUADRANTS] * 3, prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    shown = np.rot90(QUADRANTS, turns)  # the tag turns anticlockwise, and then mirrors
    shown = shown[:, ::-1] if mirrored else shown
    frame = dict(open_source(path).frames([2]))[2]
    assert frame.shape == shown.shape
    np.testing.assert_allclose(corners(frame), corners(shown), atol=5)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("matrix", "tag"), [("ITU601", 6), ("ITU709", 1)])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p"])
def test_colour_matrix_and_range(tmp_path, layout, matrix, tag, full_range):
    def prepare(stream):
        stream.pix_fmt = layout
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, 1 + full_range

    def convert(frame):
        return frame.reformat(format=layout, dst_colorspace=matrix, dst_color_range=1 + full_range)

    path = encode(tmp_path / "a.mkv", [QUADRANTS] * 2, "ffv1", prepare=prepare, convert=convert)
    np.testing.assert_allclose(corners(all_frames(path)[0]), corners(QUADRANTS), atol=4)


@pytest.mark.parametrize(("transfer", "code"), [(16, 0.3800), (18, 0.3781)])
def test_hdr_mid_grey_comes_out_as_mid_grey(tmp_path, transfer, code):
    """ITU-R BT.2408 puts an 18% grey card at 26 nits: 38% of the signal in both PQ and HLG."""

    def prepare(stream):
        stream.pix_fmt = "yuv420p10le"
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    path = encode(tmp_path / "a.mkv", [np.full((64, 64, 3), round(255 * code), np.uint8)], prepare=prepare)
    np.testing.assert_allclose(all_frames(path)[0][32, 32], 255 * (26 / 203) ** (1 / 2.4), atol=5)


def test_wide_pixels_are_made_square(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert all_frames(encode(tmp_path / "a.mp4", [QUADRANTS], prepare=prepare))[0].shape == (64, 192, 3)


def test_times_count_from_the_first_frame(tmp_path):
    path = encode(tmp_path / "a.mkv", [QUADRANTS] * 4, stamps=[100, 101, 110, 135])
    np.testing.assert_allclose(open_source(path).times, [0, 0.04, 0.4, 1.4], atol=1e-3)


def test_a_stream_that_changes_size_and_restarts_its_clock(tmp_path):
    parts = [encode(tmp_path / f"{n}.ts", [cv2.resize(QUADRANTS, (96 * n, 64 * n))] * 5) for n in (1, 2)]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [frame.shape[0] for frame in all_frames(joined)] == [64] * 5 + [128] * 5
    np.testing.assert_allclose(open_source(joined).times, np.arange(10) / 25, atol=1e-3)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_a_file_that_ends_early_says_so(tmp_path, name):
    first = {"options": {"movflags": "faststart"}} if name == "a.mp4" else {"options": {}}
    path = tmp_path / name
    encode(path, talking(0, 75), "mpeg4", container_options=first["options"])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    opened = open_source(path)
    assert 10 < len(opened.times) < 60
    assert "ends early" in opened.notes[0]


@pytest.mark.parametrize("name", ["http:a.mp4", "concat:a|b.mp4", "-i %03d ü.MP4", "a\nb", "\udcff.mp4", "a.jpg"])
def test_odd_file_names(tmp_path, monkeypatch, name):
    encode(tmp_path / "plain.mp4", [QUADRANTS] * 3).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(all_frames(type(tmp_path)(name))) == 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_still_is_upright_by_its_exif_tag(tmp_path, orientation):
    q = QUADRANTS
    stored = [
        q,
        q[:, ::-1],
        q[::-1, ::-1],
        q[::-1],
        q.swapaxes(0, 1),
        np.rot90(q),
        q[::-1, ::-1].swapaxes(0, 1),
        np.rot90(q, -1),
    ][orientation - 1]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif, quality=95)
    np.testing.assert_allclose(corners(all_frames(tmp_path / "a.jpg")[0]), corners(q), atol=4)


def test_a_16_bit_still_is_scaled(tmp_path):
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "a.png")
    assert all_frames(tmp_path / "a.png")[0][0, 0].tolist() == [128] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just words " * 50, "not a video"),
        (b"<!DOCTYPE html><p>Not found", "web page"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n", "playlist"),
        (b"ffconcat version 1.0\nfile other.ts\n", "playlist"),
        (b"\x00\x00\x00\x18ftypisom" + bytes(100), "index is missing"),
        (b"\x89PNG\r\n\x1a\n" + bytes(100), "not a video"),
    ],
)
def test_what_is_no_video_is_refused_with_its_cause(tmp_path, content, cause):
    encode(tmp_path / "other.ts", [QUADRANTS] * 3)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UnreadableError, match=rf"a\.mp4: .*{cause}"):
        open_source(tmp_path / "a.mp4")


def test_ffmpeg_itself_may_not_follow_a_playlist(tmp_path):
    encode(tmp_path / "other.ts", [QUADRANTS] * 3)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.ts\n")
    with pytest.raises(UnreadableError):
        movie.Movie(tmp_path / "a.mp4")


def test_an_archive_and_a_folder_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a", b"a")
    with pytest.raises(UnreadableError, match="archive"):
        open_source(tmp_path / "a.zip")
    with pytest.raises(UnreadableError, match="not a file"):
        open_source(tmp_path)


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.mp4").open("wb") as file:
        file.truncate(decode.MAX_BYTES + 1)
    with pytest.raises(UnreadableError, match="limit of 16 GiB"):
        open_source(tmp_path / "huge.mp4")
    slideshow = encode(tmp_path / "long.mkv", [QUADRANTS] * 40, stamps=[n * 25 * 400 for n in range(40)])
    with pytest.raises(UnreadableError, match="limit of 4 hours"):
        open_source(slideshow)
    Image.new("1", (12000, source.MAX_STILL_PIXELS // 12000 + 1)).save(tmp_path / "wide.png")
    with pytest.raises(UnreadableError, match="limit of 120 megapixels"):
        open_source(tmp_path / "wide.png")
    monkeypatch.setattr(movie, "MAX_VIDEO_PIXELS", 1000)
    with pytest.raises(UnreadableError, match="96×64 is over the limit"):
        open_source(slideshow)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program as a reference")
def test_every_sample_format_looks_as_in_ffmpeg(samples):
    for path in sorted((samples / "formats").iterdir()):
        opened = open_source(path)
        frames = dict(opened.frames([0, len(opened.times) - 1]))
        assert (len(frames), opened.notes) == (2, []), path.name
        command = ["ffmpeg", "-v", "error", "-i", path, "-frames:v", "1", "-pix_fmt", "rgb24", "-f", "apng", "-"]
        png = subprocess.run(command, capture_output=True, check=True).stdout
        reference = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert frames[0].shape == reference.shape, path.name
        ours, theirs = (
            cv2.resize(f, (32, 32), interpolation=cv2.INTER_AREA).astype(int) for f in (frames[0], reference)
        )
        if path.name.startswith(("hdr", "hlg")):  # ffmpeg does not map their tones, so only the picture is compared
            assert np.corrcoef(ours.sum(-1).ravel(), theirs.sum(-1).ravel())[0, 1] > 0.9, path.name
        else:
            assert np.abs(ours - theirs).mean() < 3, path.name
