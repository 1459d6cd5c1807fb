"""The instructor's side: doctor, check, rehearsal, class view and web edition."""
