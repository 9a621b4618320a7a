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
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - myst-nb>=1.3
  - numba>=0.61
  - numpy>=2.2
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=11
  - pooch>=1.8
  - scikit-learn>=1.8
  - scipy>=1.14
  - sphinx>=8.1
  - sphinx-book-theme>=1.1.4
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      - sphinx-mathjax-offline>=0.0.2
      - --editable .
