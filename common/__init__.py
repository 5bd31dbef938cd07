"""What both processes need. Standard library only, in Python 3.9 syntax."""
