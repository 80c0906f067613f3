"""Files: archives, audio, tables and Kaldi's formats."""
