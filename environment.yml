# Everything at once: conda env create -f environment.yml && conda activate dirt && dirt lab
name: dirt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15  # the local embedding model needs onnxruntime, which has no build for 3.15
  - nodejs>=20
  - ollama>=0.24
  - pip
  - pip:
      - -e .[dev]
