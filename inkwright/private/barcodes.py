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
    view = np.column_stack([along / reach, across, middle - reach * across])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rows = cv2.warpAffine(grey, view, (reach, 2 * reach + 1), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    steps = np.abs(np.diff(rows.astype(np.float32), axis=1)).mean(1)
    plain = np.flatnonzero(steps < 0.3 * steps[reach])
    top, bottom = plain[plain < reach].max(initial=0) - reach, plain[plain > reach].min(initial=2 * reach) - reach
    return middle + np.array([top * across, along + top * across, along + bottom * across, bottom * across])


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
