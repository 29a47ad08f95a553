# A take's file is in the dataset.
string demo
string take
string path
string interruption      # why it ended early; empty if it did not
