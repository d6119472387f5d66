import shutil
import subprocess
import sys
import zipfile

from common.io import images


def test_the_wheel_erases_text_away_from_the_checkout(tmp_path, examples):
    ignored = shutil.ignore_patterns(".*", "assets", "runs", "out", "build", "*.egg-info", "__pycache__")
    shutil.copytree(examples.parent, tmp_path / "source", ignore=ignored)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path / "source", check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        weights = {str(path.relative_to(examples.parent)) for path in examples.parent.glob("*/weights/**/*.*")}
        assert len(weights) >= 4 * 4
        assert weights <= set(wheel.namelist())
    script = f"""if True:
        import sys; sys.path.insert(0, "site")
        import inkwright, textremoval
        from common.io import images
        assert "site" in textremoval.__file__ and "site" in inkwright.__file__ and "site" in images.__file__
        result = textremoval.TextRemover().erase({str(examples / "word.png")!r}, regions=[(8, 8, 482, 68)])
        print(result.image.std((0, 1)).max())
    """
    done = subprocess.run([sys.executable, "-I", "-c", script], cwd=tmp_path, check=True, capture_output=True)
    assert float(done.stdout) < images.load(examples / "word.png").std((0, 1)).max() / 5
