"""`on_blocked="ask"`: a blocked gate waits in Airflow's human-in-the-loop form, and an approval becomes waivers."""
