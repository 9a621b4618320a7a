# conda env create -f environment.yml && conda activate htmlib && htmlib run
name: htmlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - anywidget>=0.11
  - filelock>=4.7
  - ipykernel>=7.4
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.6
  - jupyterlab>=4.7
  - matplotlib-base>=3.11
  - myst-nb>=1.4
  - numba>=0.68,<0.69
  - numpy>=2.5
  - pandas>=3.1
  - papermill>=2.7
  - pillow>=13.1
  - pooch>=1.9
  - scikit-learn>=1.10,<1.11
  - scipy>=1.18
  - sphinx>=9.2
  - sphinx-book-theme>=1.4
  - threadpoolctl>=3.8
  - tqdm>=4.70
  - pip
  - pip:
      - pillow-heif>=1.10
      - sphinx-mathjax-offline>=0.0.2
      - --editable .
