"""FriendBench-format sets: scan recordings, select a balanced sample, and render it."""
