# SM-XGBoost on the study's table, with real default as the label.
format_version: 1
warehouse: warehouse/sm_xgboost_default
# The study lets age count against the elderly, as a US lender may not.
age_rule: false

history:
  path: ${SCOREHOUSE_DATA}/german/german_nine_features.csv

key: Unamed

target: {column: Risk, bad: [bad], good: [good]}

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

# The study used this. A lender should not.
protected: [Sex]
allow_protected: [Sex]

holdout: {share: 0.3}

model: sm_xgboost

# Equal costs refuse at a probability of one half, as the study did.
decision: {cost_of_approving_bad: 1, cost_of_refusing_good: 1}
