from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
PAPERS = ["textremoval", "recognition", "dewarp", "quality"]

setup(
    name="inkwright",
    version="0.5.0",
    description="Erase, read, flatten and score text in images: four papers in Keras, with trained weights",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["common", "common.*", "inkwright", *PAPERS]),
    package_data={paper: ["weights/*", "weights/*/*"] for paper in PAPERS},
    install_requires=[
        line.split("#")[0].strip() for line in (HERE / "requirements.txt").read_text("utf-8").splitlines()
    ],
    extras_require={
        "imagenet": ["huggingface-hub", "safetensors"],
        "ray": ["ray[data]>=2.61"],
        "litert": ["ai-edge-litert>=2.0"],
        "ui": ["gradio>=6"],
        "dev": [
            "hypothesis",
            "import-linter",
            "jax",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
        ],
    },
    entry_points={"console_scripts": ["inkwright = inkwright.__main__:main"]},
)
