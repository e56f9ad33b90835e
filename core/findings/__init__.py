"""Pure judges over recorded exchanges, and the advice that goes with each finding."""
