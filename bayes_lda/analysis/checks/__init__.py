"""Does the model suit the rows?"""
