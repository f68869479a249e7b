import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.util.Locale;
import weka.classifiers.Classifier;
import weka.core.Instances;

/** Answers each line "class, table, most fits, most seconds" with the seconds of the best fit. */
public class WekaRunner {
    public static void main(String[] arguments) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            String[] request = line.split("\t");
            Instances table = new Instances(new BufferedReader(new FileReader(request[1])));
            table.setClassIndex(table.numAttributes() - 1);
            // OneR fails on a column without values.
            for (int column = table.numAttributes() - 2; column >= 0; column--) {
                if (table.attributeStats(column).missingCount == table.numInstances()) {
                    table.deleteAttributeAt(column);
                }
            }
            double best = Double.POSITIVE_INFINITY;
            double spent = 0;
            for (int fit = 0; fit < Integer.parseInt(request[2]) && spent < Double.parseDouble(request[3]); fit++) {
                Classifier learner = (Classifier) Class.forName(request[0]).getConstructor().newInstance();
                long start = System.nanoTime();
                learner.buildClassifier(table);
                double seconds = (System.nanoTime() - start) / 1e9;
                best = Math.min(best, seconds);
                spent += seconds;
            }
            System.out.println(String.format(Locale.ROOT, "%.9f", best));
        }
    }
}
