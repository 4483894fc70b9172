"""What results say in English."""
