"""The Processing algorithms, one a file.

Each imports the engine when it runs, not when it loads: QGIS then starts without delay, and a
missing package is reported by a run, with its remedy.
"""
