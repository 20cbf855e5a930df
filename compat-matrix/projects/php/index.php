<?php
// Counts a visitor's requests in a session.
session_save_path(sys_get_temp_dir());
session_start();
echo $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;
