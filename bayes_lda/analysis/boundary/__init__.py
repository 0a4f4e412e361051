"""Where is the boundary, and how sure is its place?"""
