from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
PAPERS = ["textremoval", "recognition", "dewarp", "quality"]

setup(
    name="inkwright",
    version="0.8.0",
    description="Erase, read, flatten and score text in images: four papers in Keras, with trained weights",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.14,<3.15",  # TensorFlow and ONNX Runtime have no builds for 3.15
    packages=find_packages(include=["common", "common.*", "inkwright", *PAPERS, *(f"{paper}.*" for paper in PAPERS)]),
    package_data={paper: ["weights/*", "weights/*/*"] for paper in PAPERS} | {"inkwright.web": ["static/*"]},
    install_requires=[
        line.split("#")[0].strip() for line in (HERE / "requirements.txt").read_text("utf-8").splitlines()
    ],
    extras_require={
        "imagenet": ["huggingface-hub>=2.9", "safetensors>=0.8"],
        "names": ["huggingface-hub>=2.9", "safetensors>=0.8", "tokenizers>=1.0"],
        "ray": ["ray[data]>=2.61"],
        "litert": ["ai-edge-litert>=2.5"],
        "ui": ["starlette>=1.11", "uvicorn>=0.59"],
        "dev": [
            "hypothesis>=6.179",
            "import-linter>=2.18",
            "jax>=0.12",
            "mypy>=2.5",
            "playwright>=1.66",
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "ruff>=0.17",
            "setuptools>=84.2",
        ],
    },
    entry_points={"console_scripts": ["inkwright = inkwright.__main__:main"]},
)
