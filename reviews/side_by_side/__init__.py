"""Which of two runs answers better, according to the judge and to people."""
