string demo              # empty while nothing is being recorded
string take
string task
float32 probability      # NaN where the model gives none
