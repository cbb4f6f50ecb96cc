# The Give Me Some Credit tutorial: a forest fills incomes, outliers go, and IV must reach 0.2.
format_version: 1
warehouse: warehouse/gmsc_recipe
# The study lets age count against the elderly, as a US lender may not.
age_rule: false

history:
  path: ${SCOREHOUSE_DATA}/gmsc/cs-training.csv.gz

target: {column: SeriousDlqin2yrs, bad: [1], good: [0]}

# The recipe drops late counts of 96 and 98. Declared as special codes, they would escape `keep_ranges`.
columns:
  RevolvingUtilizationOfUnsecuredLines: numeric
  age: numeric
  NumberOfTime30-59DaysPastDueNotWorse: numeric
  DebtRatio: numeric
  MonthlyIncome: numeric
  NumberOfOpenCreditLinesAndLoans: numeric
  NumberOfTimes90DaysLate: numeric
  NumberRealEstateLoansOrLines: numeric
  NumberOfTime60-89DaysPastDueNotWorse: numeric
  NumberOfDependents: numeric

holdout: {share: 0.3}

preparation:
  impute: random_forest
  impute_columns: [MonthlyIncome]
  forest_trees: 200
  forest_depth: 3
  keep_ranges:
    age: [1, 100]
    RevolvingUtilizationOfUnsecuredLines: [null, 1]
    DebtRatio: [null, 1]
    NumberOfTime30-59DaysPastDueNotWorse: [null, 95]
    NumberOfTime60-89DaysPastDueNotWorse: [null, 95]
    NumberOfTimes90DaysLate: [null, 95]
  drop_missing: [NumberOfDependents]
  drop_duplicates: true

model: scorecard
models:
  scorecard: {regression: classic, min_iv: 0.2, l2: 0}
