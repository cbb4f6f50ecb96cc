# SM-XGBoost with the study's own label: whether a loan is larger than the median. That is not default.
format_version: 1
warehouse: warehouse/sm_xgboost_loan_size
# The study lets age count against the elderly, as a US lender may not.
age_rule: false

history:
  path: ${SCOREHOUSE_DATA}/german/german_nine_features.csv

key: Unamed

target: {column: large_loan, bad: [true], good: [false]}

columns:
  Age: numeric
  Sex: category
  Job: numeric
  Housing: category
  Saving accounts: category
  Checking account: category
  Credit amount: numeric
  Duration: numeric
  Purpose: category
  large_loan: {type: boolean, expression: "`Credit amount` > 2319.5"}

exclude: [Credit amount]

# The study used this. A lender should not.
protected: [Sex]
allow_protected: [Sex]

holdout: {share: 0.3}

model: sm_xgboost
models:
  sm_xgboost: {calibrate: false}

# Equal costs refuse at a probability of one half, as the study did.
decision: {cost_of_approving_bad: 1, cost_of_refusing_good: 1}
