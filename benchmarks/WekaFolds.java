import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.core.Instances;
import weka.core.Utils;

/** Answers each line "class, options, table, each row's fold, a 1 for each blank cell" with the rows right. */
public class WekaFolds {
    public static void main(String[] arguments) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            String[] request = line.split("\t");
            Instances table = new Instances(new BufferedReader(new FileReader(request[2])));
            int inputs = table.numAttributes() - 1;
            table.setClassIndex(inputs);
            String folds = request[3], blanks = request[4];
            for (int cell = 0; cell < blanks.length(); cell++) {
                if (blanks.charAt(cell) == '1') {
                    table.instance(cell / inputs).setMissing(cell % inputs);
                }
            }
            int right = 0;
            for (int fold : folds.chars().distinct().toArray()) {
                Instances training = new Instances(table, 0), test = new Instances(table, 0);
                for (int row = 0; row < table.numInstances(); row++) {
                    (folds.charAt(row) == fold ? test : training).add(table.instance(row));
                }
                Classifier learner = AbstractClassifier.forName(request[0], Utils.splitOptions(request[1]));
                learner.buildClassifier(training);
                for (int row = 0; row < test.numInstances(); row++) {
                    right += learner.classifyInstance(test.instance(row)) == test.instance(row).classValue() ? 1 : 0;
                }
            }
            System.out.println(right);
        }
    }
}
