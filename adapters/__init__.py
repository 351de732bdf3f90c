"""Between QGIS layers, GDAL datasets and files on one side, and the engine on the other."""
