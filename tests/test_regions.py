import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common import ocr, regions
from common.errors import InputError

QUAD = [[1, 2], [30, 2], [30, 14], [1, 14]]


def read(folder, content):
    (folder / "r.txt").write_bytes(content.encode())
    return regions.read_regions(folder / "r.txt")


@given(st.integers(0, 30), st.integers(0, 30), st.integers(2, 20), st.integers(2, 20))
def test_a_box_covers_what_a_slice_does(x, y, width, height):
    wanted = np.zeros((40, 45), np.uint8)
    wanted[y : y + height, x : x + width] = 255
    assert (regions.draw([regions.polygon((x, y, x + width, y + height))], wanted.shape) == wanted).all()


@given(
    st.lists(st.lists(st.tuples(st.integers(-5, 4000), st.integers(0, 4000)), min_size=3, max_size=9), max_size=4),
    st.sampled_from([",", ", ", " ", "\t", ";"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", "\ufeff", "Regions of photo 1\nx1,y1,x2,y2\n"]),
)
def test_polygons_read_back_however_they_were_typed(tmp_path_factory, polygons, separator, end, start):
    lines = "".join(separator.join(str(n) for point in polygon for n in point) + end for polygon in polygons)
    found = read(tmp_path_factory.mktemp("r"), (start if polygons else "") + lines)
    assert [region.points.tolist() for region in found] == [list(map(list, polygon)) for polygon in polygons]


@pytest.mark.parametrize("text", ["Exit", "###", "1,000", "42", "Latin,a, b"])
def test_icdar_text_is_not_taken_for_coordinates(tmp_path, text):
    found = read(tmp_path, "".join(f"1,2,30,2,30,14,1,14,{word}\n" for word in ("a", text, "b")))
    assert (found[1].points.tolist(), found[1].text) == (QUAD, text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2,30,14\n5,6\n", "line 2"),
        ("1,2,30,14\nl,2,30,14\n", "line 2"),
        ("n/a,2,30,14\n1,2,30,14\n", "line 1"),
        ("1,5;2,5;30,5;14,5\n", "decimal"),
        ("x,y,width,height\n1,2,30,14\n", "corners"),
        ("0.1,0.2,0.5,0.6\n", "pixels"),
        ("hello\n", "no line"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_corners_listed_row_by_row_fill_the_whole_box():
    assert regions.draw([regions.polygon([0, 0, 9, 0, 0, 9, 9, 9])], (10, 10)).all()


def test_masks_in_the_forms_that_users_make():
    marked = np.eye(4, dtype=bool)
    red = np.dstack([marked * 255, *np.zeros((2, 4, 4))]).astype(np.uint8)
    layer = np.dstack([*np.zeros((3, 4, 4)), marked * 128]).astype(np.uint8)
    for mask in (marked, marked.astype(np.uint8), red, layer):
        assert (regions.load_mask(mask, (4, 4)) == marked * 255).all()


def test_a_paragraph_seen_as_one_line_gives_way_to_its_lines():
    lines = [(1.0, regions.polygon((10, y, 210, y + 24))) for y in (10, 35, 60)]
    title, fragment = (0.3, regions.polygon((0, 200, 600, 320))), (1.0, regions.polygon((20, 220, 120, 250)))
    kept = ocr._without_paragraphs([(0.3, regions.polygon((0, 0, 230, 100))), title, fragment, *lines])
    assert [id(line) for line in kept] == [id(line) for line in (title, fragment, *lines)]


@given(st.floats(-0.3, 0.3), st.permutations(range(6)))
def test_reading_order_follows_tilted_rows(angle, order):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    quads = [(np.array(QUAD) + np.array([200 * (i % 3), 20 * (i // 3)])) @ turn for i in range(6)]
    assert np.array_equal(ocr.reading_order([quads[i] for i in order]), quads)
