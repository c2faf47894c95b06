"""Teaching the generator artists, by the paper's recipe or by a quick one."""
