"""QR codes and barcodes, found by reading them."""

import cv2
import numpy as np
import zxingcpp

_QUIET = 0.04  # of a code's size, added around it


def _bars(grey: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """A linear code is located only where it was read. This follows its bars to both their ends."""
    along = quad[1] - quad[0]
    across = np.array([-along[1], along[0]]) / np.linalg.norm(along)
    reach, middle = round(float(np.linalg.norm(along))), (quad[0] + quad[3]) / 2
    spare = reach // 16  # bars that lean reach beyond the ends of that line
    view = np.column_stack([along / reach, across, middle - reach * across - spare * along / reach])
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (reach + 2 * spare, 2 * reach + 1)
    rows = cv2.warpAffine(grey, view, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    steps = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))
    edges = cv2.compare(steps, 0.3 * float(np.percentile(steps[reach], 90)), cv2.CMP_GT)
    areas = cv2.connectedComponents(cv2.morphologyEx(edges, cv2.MORPH_CLOSE, np.ones((1, reach // 25 + 3), np.uint8)))[
        1
    ]
    bars = np.isin(areas, np.setdiff1d(areas[reach, spare : spare + reach], 0)).astype(np.uint8)
    bars[reach, spare : spare + reach] = 1
    corners = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(bars)))
    return np.asarray(corners @ view[:, :2].T + view[:, 2], np.float64)


def find(rgb: np.ndarray) -> list[np.ndarray]:
    """The corners of each code, also of a QR code that is too damaged to decode here."""
    grey, found = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), []
    for code in zxingcpp.read_barcodes(grey, return_errors=True):
        place = code.position
        corners = place.top_left, place.top_right, place.bottom_right, place.bottom_left
        quad = np.array([(corner.x, corner.y) for corner in corners], np.float64)
        linear = code.format in zxingcpp.barcode_formats_list(zxingcpp.BarcodeFormat.AllLinear)
        if (code.valid or code.format == zxingcpp.BarcodeFormat.QRCode) and np.linalg.norm(quad[1] - quad[0]) > 8:
            quad = _bars(grey, quad) if linear else quad
            outwards = quad - quad.mean(0)
            found.append(quad + _QUIET * outwards + 2 * np.sign(outwards))
    return found
