"""What is written once on top of every kind: scores, grades, decisions, reasons and flags."""
