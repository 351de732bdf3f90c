<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">1</MDI>
      <MDI key="STATISTICS_MAXIMUM">3600</MDI>
      <MDI key="STATISTICS_MEAN">1800.5</MDI>
      <MDI key="STATISTICS_STDDEV">1039.2304444476</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">100</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
