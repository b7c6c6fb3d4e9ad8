type: dagster_integration.DataQualityComponent
attributes:
  asset: planes
  suite: planes.yml
