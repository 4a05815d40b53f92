"""Words, stems and sentences in any script."""
