"""How near a picture is to the truth."""

import numpy as np


def psnr(image: np.ndarray, truth: np.ndarray, mask: np.ndarray | None = None) -> float:
    """In dB, over the mask if one is given. Identical pictures score 100."""
    difference = image.astype(np.float32) - truth
    error = np.mean(np.square(difference if mask is None else difference[mask > 0]), dtype=np.float64)
    return float(10 * np.log10(255**2 / max(error, 255**2 * 1e-10)))


def ssim(image: np.ndarray, truth: np.ndarray) -> float:
    """As Wang et al. (2004) define it: an 11 px Gaussian window of σ = 1.5. Colour channels are averaged."""
    from skimage.metrics import structural_similarity

    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 255}
    return float(structural_similarity(image, truth, channel_axis=2 if image.ndim == 3 else None, **options))
