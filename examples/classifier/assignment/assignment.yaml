# The rows are made up: a weighted sum of the three columns, with noise, decides who passed.
title: Who will pass?
module: model
policy: science
limits: {time: 20s}
provide: [train.csv, unlabelled.csv]
private: [labels.csv]
