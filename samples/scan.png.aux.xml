<PAMDataset>
  <Metadata domain="IMAGE_STRUCTURE">
    <MDI key="INTERLEAVE">PIXEL</MDI>
  </Metadata>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">70</MDI>
      <MDI key="STATISTICS_MAXIMUM">244</MDI>
      <MDI key="STATISTICS_MEAN">227.26017916667</MDI>
      <MDI key="STATISTICS_STDDEV">43.409978002005</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">60</MDI>
      <MDI key="STATISTICS_MAXIMUM">236</MDI>
      <MDI key="STATISTICS_MEAN">224.30557083333</MDI>
      <MDI key="STATISTICS_STDDEV">38.002922494625</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">50</MDI>
      <MDI key="STATISTICS_MAXIMUM">225</MDI>
      <MDI key="STATISTICS_MEAN">207.32192708333</MDI>
      <MDI key="STATISTICS_STDDEV">35.226262078687</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
