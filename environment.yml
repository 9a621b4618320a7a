# conda env create -f environment.yml && conda activate htmlib && htmlib run
name: htmlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - filelock>=3.13
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - matplotlib-base>=3.9
  - nbconvert-core>=7.16.6
  - numba>=0.61
  - numpy>=2.2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=11
  - pooch>=1.8
  - scikit-learn>=1.8
  - scipy>=1.14
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .
