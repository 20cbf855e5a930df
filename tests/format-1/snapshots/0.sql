-- Format 1, as released. Never change this file.
PRAGMA page_size = 1024;
PRAGMA application_id = 0x756b726e;
PRAGMA user_version = 1;
CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE node(id INTEGER PRIMARY KEY, flags, mode, uid, gid, links, ino, dev,
	atime, mtime, ctime, btime, content, origin_mtime, origin, target);
CREATE TABLE entry(parent, position, name, node, PRIMARY KEY(parent, position, name)) WITHOUT ROWID;
CREATE TABLE xattr(node, name, value, PRIMARY KEY(node, name)) WITHOUT ROWID;
CREATE TABLE covered(path PRIMARY KEY, ino, mode, size, mtime, ctime, text);
CREATE TABLE git_index(path PRIMARY KEY, head) WITHOUT ROWID;
CREATE TABLE snapshot(epoch INTEGER PRIMARY KEY, label, time);
INSERT INTO meta VALUES('next_id', 1027), ('epoch', 0);
INSERT INTO node VALUES
	(1, 0, 16877, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, CAST('/' AS BLOB), NULL),
	(2, 0, 16877, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL),
	(3, 7, 16895, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL),
	(4, 7, 33206, 0, 0, 1, 0, 0, 0, 0, 0, 0, 4, 0, NULL, NULL),
	(5, 7, 33206, 0, 0, 1, 0, 0, 0, 0, 0, 0, 5, 0, NULL, NULL),
	(6, 7, 41471, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, CAST('kept' AS BLOB));
INSERT INTO entry VALUES
	(2, 107941105627, CAST('old' AS BLOB), 3),
	(3, 924970903983, CAST('kept' AS BLOB), 4),
	(3, 567787204636, CAST('edited' AS BLOB), 5),
	(3, 744806679442, CAST('link' AS BLOB), 6);
