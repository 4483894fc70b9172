"""What happened in one recording: its states, each request's journey, and why each one waited."""
