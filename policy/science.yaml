version: 1
description: Data and machine learning. Adds numpy, pandas, scikit-learn, plotting and boosting.
extends: standard
limits: {time: 120s, memory: 2G, cpus: 1.5, disk: 100M}

imports:
  allow: [numpy, pandas, scipy, sklearn, matplotlib, mpl_toolkits, pylab, seaborn, plotly, xgboost,
          lightgbm, shap, optuna, joblib, PIL, dateutil, pytz]

# Maps each package's pip name to the modules that the zygote preloads.
libraries:
  numpy: [numpy, numpy.random]
  pandas: [pandas]
  scipy: [scipy, scipy.integrate, scipy.interpolate, scipy.linalg, scipy.ndimage, scipy.optimize,
          scipy.signal, scipy.sparse, scipy.spatial, scipy.special, scipy.stats]
  scikit-learn: [sklearn, sklearn.cluster, sklearn.compose, sklearn.datasets, sklearn.decomposition,
                 sklearn.ensemble, sklearn.feature_extraction, sklearn.feature_selection,
                 sklearn.impute, sklearn.linear_model, sklearn.manifold, sklearn.metrics,
                 sklearn.model_selection, sklearn.naive_bayes, sklearn.neighbors,
                 sklearn.neural_network, sklearn.pipeline, sklearn.preprocessing, sklearn.svm,
                 sklearn.tree]
  matplotlib: [matplotlib, matplotlib.pyplot]
  seaborn: [seaborn]
  plotly: [plotly, plotly.express, plotly.graph_objects]
  xgboost: [xgboost]
  lightgbm: [lightgbm]
  shap: [shap]
  optuna: [optuna]
