"""The pages inside Airflow. Every Airflow process imports `plugin`, and only the API server imports the pages."""
