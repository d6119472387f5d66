import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import InputError
from common.io import regions
from common.io.region_files import parse_box, read_regions
from common.ocr import paddle

QUAD = [[1, 2], [30, 2], [30, 14], [1, 14]]


def read(folder, content):
    (folder / "r.txt").write_bytes(content.encode())
    return read_regions(folder / "r.txt")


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
        ("1,205,322,695,390\n2,5,6,70,80\n", "number the rows"),
        ("nr,links,oben,rechts,unten\n7,1,2,30,14\n", "which columns"),
        ("x0;y0;x1;y1\n5;6;1,205;80\n", "thousands"),
        ("id,x0,y0,x1,y1\n1,1,2,,14\n", "line 2: expected a number for x1"),
        ("id,x0,y0,x1,y1\n1,1,5,2,5,30,5,14,5\n", "9 columns"),
        ("x,left,y,w,h\n1,2,3,4,5\n", "two columns"),
        ("0.1,0.2,0.5,0.2,0.5,0.6\n", "pixels"),
        ("0.1,0.2,0.5,0.6\n", "pixels"),
        ("hello\n", "no line"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


LAYOUTS = [
    {"x0": 205, "y0": 322, "x1": 695, "y1": 390},
    {"X1": 205, "Y1": 322, "X2": 695, "Y2": 390},
    {"x_min": 205, "y_min": 322, "x_max": 695, "y_max": 390, "width": 900, "height": 600},
    {"Left (px)": 205, "Top (px)": 322, "Width (px)": 490, "Height (px)": 68},
    {"bbox_x": 205, "bbox_y": 322, "bbox_w": 490, "bbox_h": 68},
    {"x_center": 450, "y_center": 356, "w": 490, "h": 68},
    {"x1": 205, "y1": 322, "x2": 694, "y2": 322, "x3": 694, "y3": 389, "x4": 205, "y4": 389},
]


@settings(max_examples=200)
@given(st.data(), st.sampled_from(LAYOUTS), st.sampled_from(",;\t"), st.sampled_from(["", "Boxes of photo 1\n\n"]))
def test_a_header_is_obeyed_in_any_order(tmp_path_factory, data, layout, separator, title):
    decimals = data.draw(st.sampled_from(["", ".0"] if separator == "," else ["", ".0", ",0"]))
    extras = data.draw(st.sampled_from([{}, {"id": "1"}, {"": "0"}, {"score": "7", "text": '"a, b"'}]))
    columns = data.draw(st.permutations([*((k, f"{v}{decimals}") for k, v in layout.items()), *extras.items()]))
    table = "".join(separator.join(row) + "\r\n" for row in zip(*columns, strict=True))
    [found] = read(tmp_path_factory.mktemp("r"), title + table)
    assert regions.bounds(found.points).tolist() == [205, 322, 695, 390]
    assert found.text == ("a, b" if "text" in extras else "")


def test_a_table_of_several_pictures_gives_each_its_own_rows(tmp_path):
    assert len(read(tmp_path, "filename,x,y,w,h\nin\\A.JPG,1,2,3,4\nb.jpg,5,6,7,8\n")) == 2
    [found] = read_regions(tmp_path / "r.txt", tmp_path / "a.jpg")
    assert regions.bounds(found.points).tolist() == [1, 2, 4, 6]


def test_a_spreadsheets_total_is_no_region_and_its_text_is_no_comment(tmp_path):
    found = read(tmp_path, 'text,x,y,w,h\n#1,1,2,3,4\n"two\nlines",5,6,7,8\nTotal,6,8,10,12\n')
    assert [regions.bounds(region.points).tolist() for region in found] == [[1, 2, 4, 6], [5, 6, 12, 14]]


def test_the_script_column_of_mlt_is_not_text(tmp_path):
    found = read(tmp_path, "1,2,30,2,30,14,1,14,Latin,a, b\n1,2,30,2,30,14,1,14,None,###\n")
    assert [region.text for region in found] == ["a, b", "###"]


def test_the_first_pixel_is_a_box():
    assert regions.draw([parse_box("0,0,1,1")], (2, 2)).tolist() == [[255, 0], [0, 0]]


def test_corners_listed_row_by_row_fill_the_whole_box():
    assert regions.draw([regions.polygon([0, 0, 9, 0, 0, 9, 9, 9])], (10, 10)).all()


def test_masks_in_the_forms_that_users_make():
    marked = np.eye(4, dtype=bool)
    red = np.dstack([marked * 255, *np.zeros((2, 4, 4))]).astype(np.uint8)
    layer = np.dstack([*np.zeros((3, 4, 4)), marked * 128]).astype(np.uint8)
    for mask in (marked, marked.astype(np.uint8), red, layer):
        assert (regions.load_mask(mask, (4, 4)) == marked * 255).all()


def test_a_paragraph_seen_as_one_line_gives_way_to_its_lines():
    def seen(scale, *box):
        return paddle.Detection(regions.polygon(box), None, scale)

    lines = [seen(1.0, 10, y, 210, y + 24) for y in (10, 35, 60)]
    title, fragment = seen(0.3, 0, 200, 600, 320), seen(1.0, 20, 220, 120, 250)
    kept = paddle._without_paragraphs([seen(0.3, 0, 0, 230, 100), title, fragment, *lines])
    assert [id(line) for line in kept] == [id(line) for line in (title, fragment, *lines)]
