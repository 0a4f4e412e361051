"""How well does a classifier do on new rows?"""
