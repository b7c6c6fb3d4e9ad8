"""What Delta and Iceberg tables share. It is no backend, and imports the library of neither."""
