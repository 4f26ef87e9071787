"""What a camera, a microphone or a serial port sends, as samples and as files."""
