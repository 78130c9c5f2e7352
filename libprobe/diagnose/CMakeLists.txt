add_folder(diagnose input program node protocol)
