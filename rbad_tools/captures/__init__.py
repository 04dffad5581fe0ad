"""The byte stream that TI's mmWave demo firmware sends, from a file or a serial port."""
