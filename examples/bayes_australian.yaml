# The Bayesian-network classifiers on Australian credit. Its columns are anonymous, and its label is
# the lender's decision, not default.
format_version: 1
warehouse: warehouse/bayes_australian

history:
  path: ${SCOREHOUSE_DATA}/uci-approval/australian.dat
  csv:
    delimiter: " "
    names: [A1, A2, A3, A4, A5, A6, A7, A8, A9, A10, A11, A12, A13, A14, approved]

target: {column: approved, bad: [0], good: [1]}

columns:
  A1: category
  A2: numeric
  A3: numeric
  A4: category
  A5: category
  A6: category
  A7: numeric
  A8: category
  A9: category
  A10: numeric
  A11: category
  A12: category
  A13: numeric
  A14: numeric

model: fan

# The data comes with no costs, so these are German credit's.
decision: {cost_of_approving_bad: 5, cost_of_refusing_good: 1}
