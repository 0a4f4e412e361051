"""What separates the classes?"""
